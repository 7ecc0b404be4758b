"""The `deskgraph` command. `main` lists the commands, and each one's module is imported only when it runs."""
