"""The releases and nightlies that an index lists, and which of them a recipe asks for."""
