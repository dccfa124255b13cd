"""archivecrawl's own signals, in the order of a URL's way. Only `url_finished` is public."""

#: (entry, rule) The frontier has taken a URL out of its queue unfetched, as a trap or a tool.
url_left = object()

#: (capture) The downloader has a response for it, and is done with its connection.
download_finished = object()

#: (capture) The frontier has been told how an attempt ended. Sent for retried attempts too.
attempt_finished = object()

#: (capture) A URL will not be tried again. Receivers must not wait: what they record is committed
#: together with the URL's WARC records.
url_finished = object()

#: (amendment) The run was changed while under way. Sent again, in order, when it resumes.
amended = object()

#: (message) Something happened that the operator should know of.
alert = object()

#: (error) The job folder could not be written. A receiver that deals with it returns True;
#: otherwise the crawl fails.
write_failed = object()

#: () The disk is low, and uploads free it: open WARCs should be finished. Sent while that lasts.
room_wanted = object()

#: () The crawl is stopping: transfers in flight should be given up.
stopping = object()

#: () Nothing more will be fetched. Receivers are awaited, and what they write is still committed.
closing = object()

#: () This worker has ended, and has written the reports if it was the last. Receivers are awaited.
reported = object()
