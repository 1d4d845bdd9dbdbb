"""Users with no passwords, and with ever more rights on the database `shop`. Only `default` may read `vault`."""

USERS = {
    "nobody": {"rights": {}},
    "reader": {"rights": {"shop": "read"}},
    "writer": {"rights": {"shop": "write"}},
    "owner": {"rights": {"shop": "admin", "news": "read"}},
    "default": {},
}
