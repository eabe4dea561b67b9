"""The scanners that cut lines into the fields of a hit, one for each family of formats."""
