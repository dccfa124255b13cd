"""Reads seeds as people write them: lists, tables and workbooks. Start at `reader.py`."""
