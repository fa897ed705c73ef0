"""The rules of integration; `order` lists them."""
