"""What any processor is given, whoever wrote it: a name, a filter and exception isolation."""
