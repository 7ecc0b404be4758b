"""The methods of `Service`, by whom they are for. Each checks its input, and runs a transaction from beside this."""
