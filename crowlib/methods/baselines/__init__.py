"""The methods that CROW is compared with, one in each file."""
