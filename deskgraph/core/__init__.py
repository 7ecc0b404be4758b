"""What every layer shares: steps, statuses, errors, the environment, files and logs."""
