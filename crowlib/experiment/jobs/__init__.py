"""One function for each rule: read the inputs, call the library, write the output."""
