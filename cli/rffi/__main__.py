"""`python -m rffi`."""

from rffi.main import main

if __name__ == "__main__":
    main()
