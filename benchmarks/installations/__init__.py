"""Real web applications on loopback, each with about twenty pages and some files.

Each is a context manager that takes an empty folder and gives a `Site`. Their pages link outward,
so a job must exclude other hosts. The programs are Debian's:

    apt install mediawiki dokuwiki wordpress wordpress-theme-twentytwentythree mariadb-server \\
        php-cli php-gd php-mysql php-sqlite3 php-xml
"""
