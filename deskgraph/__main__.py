"""Lets `python -m deskgraph` stand for the `deskgraph` command."""

from deskgraph.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
