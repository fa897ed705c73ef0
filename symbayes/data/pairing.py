from symbayes.data.labels import by_category, by_row, by_value, entries

__all__ = ["by_category", "by_row", "by_value", "entries"]
