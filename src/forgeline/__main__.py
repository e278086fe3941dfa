"""`python -m forgeline`."""

from forgeline.cli import main

if __name__ == "__main__":
    main()
