class Registry:
    """MLflow's protocol, spoken by a `Person`."""

    def __init__(self, person, team=None):
        self.person = person
        self.token = person.api.headers["Authorization"].split()[1]
        self.auth = {"auth": (f"team/{team}", self.token)} if team else {}

    def ask(self, method, call, **given):
        url, how = (
            f"{self.person.url}/api/2.0/mlflow/{call}",
            "params" if method == "GET" else "json",
        )
        return self.person.api.request(method, url, **{how: given}, **self.auth)

    def do(self, method, call, **given):
        response = self.ask(method, call, **given)
        assert response.status_code == 200, response.text
        return response.json()

    def create(self, name, **tags):
        self.do("POST", "registered-models/create", name=name, tags=_listed(tags))

    def add(self, name, source="s3://models/a", **tags):
        given = {"name": name, "source": source, "tags": _listed(tags)}
        return int(self.do("POST", "model-versions/create", **given)["model_version"]["version"])

    def version(self, name, number):
        return self.do("GET", "model-versions/get", name=name, version=number)["model_version"]

    def names(self, **search):
        found = self.do("GET", "registered-models/search", **search)
        return [model["name"] for model in found.get("registered_models", [])]


def _listed(tags):
    return [{"key": key, "value": value} for key, value in tags.items()]
