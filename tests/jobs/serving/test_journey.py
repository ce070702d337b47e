import httpx
from playwright.sync_api import expect

from tests.support.waiting import eventually

SERVER = """cd /tmp; echo "$GREETING from $MODEL_NAME $MODEL_VERSION" > index.html
exec python3 -m http.server 8000"""


def answers(person, namespace):
    """What the service's running instances say, at the addresses that its page shows."""
    [job] = person.jobs(namespace=namespace, type="custom-serving")
    running = [pod for pod in person.job(job)["instances"] if pod["status"] == "Running"]
    try:
        return {httpx.get(f"http://{pod['ip']}:8000/", trust_env=False).text for pod in running}
    except httpx.TransportError:
        return set()


def test_a_trained_model_is_deployed_updated_and_rolled_back(team, browse):
    member = team.member

    def wait_for_answer(text):
        eventually(lambda: answers(member, team.namespace) == {f"{text} from resnet 1\n"})

    trained = team.submit(modelName="resnet", modelSource="pvc://models/resnet")
    page = browse(member, f"/jobs/{trained['id']}/")
    page.locator("#job-summary").get_by_role("link", name="resnet").click()
    expect(page.locator("#version .verdict")).to_contain_text("Ready")

    page.get_by_role("link", name="Deploy").click()
    page.get_by_label("Image", exact=True).fill("python:3")
    page.get_by_label("Command", exact=True).fill(f"GREETING=hello; {SERVER}")
    page.get_by_label("HTTP port").fill("8000")
    page.get_by_role("button", name="Submit").click()
    page.locator("#go-service").click()
    expect(page.locator(".instances")).to_have_text("1 of 1")
    expect(page.locator(".endpoints")).to_contain_text(
        f"curl http://resnet-v1.{team.namespace}.svc:8000/"
    )
    wait_for_answer("hello")

    page.get_by_role("link", name="Update").click()
    page.get_by_label("Command", exact=True).fill(f"GREETING=goodbye; {SERVER}")
    page.get_by_role("button", name="Show the diff").click()
    expect(page.locator("#diff del")).to_contain_text("GREETING=hello")
    expect(page.locator("#diff ins")).to_contain_text("GREETING=goodbye")
    page.get_by_role("button", name="Apply the update").click()
    wait_for_answer("goodbye")

    page.get_by_role("button", name="Roll back").click()
    expect(page.locator("#updates")).to_contain_text("Rolled back command")
    wait_for_answer("hello")
