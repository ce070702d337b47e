from django.urls import URLResolver


def routes_in(patterns, prefix="/"):
    for each in patterns:
        route = prefix + str(each.pattern)
        yield from routes_in(each.url_patterns, route) if isinstance(each, URLResolver) else [route]
