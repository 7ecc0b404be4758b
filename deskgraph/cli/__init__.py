"""The `deskgraph` command. `arguments` lists the commands, and each one's module is imported only when it runs."""
