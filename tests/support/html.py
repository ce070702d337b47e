from bs4 import BeautifulSoup


def texts_of(response, selector):
    page = BeautifulSoup(getattr(response, "text", response), "html.parser")
    return [element.get_text() for element in page.select(selector)]


def text_of(response, selector):
    return "".join(texts_of(response, selector))
