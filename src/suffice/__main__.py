"""Run the command line as ``python -m suffice``."""

from suffice.cli import main

if __name__ == "__main__":
    main()
