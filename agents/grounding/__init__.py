"""The check that each amount and record id in a reply has a source."""
