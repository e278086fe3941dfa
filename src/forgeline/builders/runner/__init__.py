"""The program through which both builders run a recipe's scripts. It imports only the standard library."""
