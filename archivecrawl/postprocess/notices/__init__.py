"""Tells the operator of alerts and of a run's end, by mail, chat or webhook."""
