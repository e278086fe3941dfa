"""The jobs that need py-rattler. Import this package only in the process that `engines.worker` starts."""
