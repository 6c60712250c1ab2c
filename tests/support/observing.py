"""Running `observe watch`, and reading what digests hold."""


def start(box, *flags, verb="watch"):
    watch = box.start("observe", verb, "--json", "--poll-sec", "60", "--debounce-sec", "0.05", *flags)
    watch.wait_for('"type":"baseline"')
    return watch


def told(watch):
    return [entry["text"] for delta in watch.json("delta") for entry in delta["digest"]["entries"]]


def texts(digest):
    return [entry["text"] for entry in digest["entries"]]
