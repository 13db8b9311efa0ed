// The composer, and each running turn's stream.
const composer = $("#composer");
const question = composer.elements.question;

function ask(text) {
  question.value = text;
  composer.requestSubmit();
}

on("click", "[data-ask]", (button) => ask(button.dataset.ask));
question.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  if (question.value.trim()) composer.requestSubmit();
});
composer.addEventListener("htmx:afterRequest", ({ detail }) => {
  if (detail.successful) question.value = "";
});

// The browser reconnects by itself, and the server carries on from the last event that it saw.
function follow(turn) {
  const id = turn.dataset.stream;
  const stream = new EventSource(`/api/v1/turns/${id}/events`);
  const finish = async () => {
    stream.close();
    await htmx.ajax("GET", `/turns/${id}`, { source: turn, target: turn, swap: "outerHTML" });
    const ended = $(`#turn-${id}`);
    if (ended.matches(":last-of-type")) ended.scrollIntoView({ block: "start" });
    $("[data-wanted]", ended)?.click();
  };
  stream.addEventListener("progress", ({ data }) => ($(".progress", turn).textContent = JSON.parse(data).text));
  stream.addEventListener("text", ({ data }) => $(".text", turn).append(JSON.parse(data).text));
  stream.addEventListener("done", finish);
  stream.addEventListener("error", () => stream.readyState === EventSource.CLOSED && setTimeout(finish, 2000));
  turn.following = true;
  turn.scrollIntoView({ block: "start" });
}

function followRunningTurns() {
  for (const turn of document.querySelectorAll("[data-stream]")) if (!turn.following) follow(turn);
}
document.addEventListener("htmx:afterSettle", followRunningTurns);
followRunningTurns();

$(".turn:last-of-type")?.scrollIntoView({ block: "start" });
if (location.hash) question.value = decodeURIComponent(location.hash.slice(1));
