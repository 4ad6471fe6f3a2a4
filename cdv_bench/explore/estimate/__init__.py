"""How likely a violation is, from tests drawn as the bench declares them."""
