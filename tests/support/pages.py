"""The links and forms of the console's pages, as a person without a browser would follow and send them."""

from dataclasses import dataclass, field
from html.parser import HTMLParser
from urllib.parse import urldefrag


@dataclass
class Form:
    post: str
    fields: dict = field(default_factory=dict)
    button: str = ""

    def __hash__(self):
        return hash((self.post, *self.fields.items()))


class Page(HTMLParser):
    def __init__(self, person, path):
        super().__init__()
        answer = person.http.get(path)
        assert answer.status_code == 200, f"{path} gives {answer.status_code}"
        self.links, self.forms, self.text = set(), [], ""
        self._form, self._in_button = None, False
        if answer.headers["content-type"].startswith("text/html"):
            self.feed(answer.text)

    def form(self, button):
        (found,) = (each for each in self.forms if each.button.strip() == button)
        return found

    def handle_starttag(self, tag, attributes):
        given = dict(attributes)
        if tag == "a" and (path := urldefrag(given["href"]).url):
            self.links.add(path)
        elif tag == "form" and "data-post" in given:
            self.forms.append(form := Form(given["data-post"]))
            self._form = form
        elif tag == "input" and self._form:
            if given.get("type") == "hidden" or "checked" in given:
                self._form.fields[given["name"]] = given["value"]
            elif "required" in given:
                self._form.fields[given["name"]] = "typed"
        self._in_button |= tag == "button"

    def handle_endtag(self, tag):
        self._form = None if tag == "form" else self._form
        self._in_button &= tag != "button"

    def handle_data(self, data):
        self.text += data
        if self._form and self._in_button:
            self._form.button += data


def send(person, form):
    return person.act(form.post, **form.fields)


def crawl(person):
    """Every page that can be reached from the inbox, by its address. Raises at a link that gives no page."""
    pages, waiting = {}, ["/"]
    while waiting:
        if (path := waiting.pop()) not in pages:
            pages[path] = Page(person, path)
            waiting += pages[path].links
    return pages
