"""Hands a job's archive on, as a WACZ file or a BagIt bag."""
