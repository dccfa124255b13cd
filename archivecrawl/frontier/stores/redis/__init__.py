"""The store through which workers on any number of machines share one frontier."""
