"""Reading a desk: the folder that describes one company's support."""
