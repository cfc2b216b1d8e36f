"use strict";
const element = (id) => document.getElementById(id);
const form = element("form");
const paper = form.dataset.paper;
const key = `assay-review-${paper}`;
const served = element("submit") !== null;
let sending = Promise.resolve(); // one request at a time, so that an older draft never lands last
let fresh = newId(); // for a review that replaces none
let sent = null; // the last review that left this browser: its id, its version and, unless it was submitted, its answers

function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(16)), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

function say(text, warning = false) {
  element("said").textContent = text;
  element("said").className = warning ? "warning" : "";
}

function send(method, body) {
  const reply = sending.then(() => fetch(location.pathname, { method, body }));
  sending = reply.catch(() => {});
  return reply;
}

function restore() {
  const drafts = [JSON.parse(element("draft").textContent), JSON.parse(history.state)];
  try {
    drafts.push(JSON.parse(localStorage.getItem(key)));
  } catch {
    if (!served) say("This browser keeps no draft. Leave the page open until you have saved the review.", true);
  }
  const newest = drafts.filter(Boolean).sort((a, b) => b.at - a.at)[0];
  for (const [name, value] of Object.entries(newest?.fields ?? {})) {
    if (form.elements[name]) form.elements[name].value = value;
  }
  fresh = newest?.fresh ?? fresh;
  sent = newest?.sent ?? null;
  askIfAgain();
}

function answers() {
  const { again, ...fields } = Object.fromEntries(new FormData(form));
  return fields;
}

// The same review may be saved twice. For any other, its writer says whether it replaces the last.
function askIfAgain() {
  const isAgain = sent !== null && sent.answers !== JSON.stringify(answers());
  Object.assign(element("again"), { hidden: !isAgain, disabled: !isAgain });
}

function identity() {
  if (sent && element("again").disabled) return { id: sent.id, version: sent.version };
  if (sent && form.elements.again.value === "replace") return { id: sent.id, version: sent.version + 1 };
  return { id: fresh, version: 1 };
}

function noteSent(review, given) {
  const { id, version } = JSON.parse(review);
  sent = { id, version, answers: given };
  fresh = newId();
  for (const option of form.elements.again) option.checked = false;
  keep();
}

function keep() {
  askIfAgain();
  const draft = JSON.stringify({ at: Date.now(), fields: answers(), fresh, sent });
  if (served) {
    send("PUT", draft)
      .then(async (reply) => reply.ok || say(await reply.text(), true))
      .catch(() => say("Assay is not answering. Save the review as a file.", true));
  }
  try {
    history.replaceState(draft, ""); // a second copy, in case storage comes up empty after a reload
  } catch {
    // Browsers limit how often this is done. The next key will do it.
  }
  try {
    localStorage.setItem(key, draft);
  } catch {
    if (!served) say("This browser keeps no draft. Leave the page open until you have saved the review.", true);
  }
}

// The review as JSON, or null after saying what it lacks.
function finished() {
  const fields = answers();
  const missing = [...form.querySelectorAll("[required]:enabled")].filter((input) => !form.elements[input.name].value.trim());
  if (missing.length) {
    const label = (input) => (input.closest("fieldset")?.querySelector("legend") ?? input.labels[0]).textContent;
    say(`Still to fill in: ${[...new Set(missing.map(label))].join("; ")}`, true);
    return null;
  }
  for (const input of form.querySelectorAll("input:checked")) {
    if (/^(\d|true|false)$/.test(input.value)) fields[input.name] = JSON.parse(input.value);
  }
  return JSON.stringify({ paper, ...fields, ...identity() }, null, 1);
}

function onFinished(id, action) {
  element(id)?.addEventListener("click", () => {
    const review = finished();
    if (review) action(review);
  });
}

onFinished("save", (review) => {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([review], { type: "application/json" }));
  link.download = `review-${paper}.json`;
  link.click();
  noteSent(review, JSON.stringify(answers()));
  say(`Saved as ${link.download}. Send that file to the organisers.`);
});

onFinished("copy", async (review) => {
  Object.assign(element("copied"), { value: review, hidden: false }).select();
  noteSent(review, JSON.stringify(answers()));
  try {
    await navigator.clipboard.writeText(review);
    say("Copied. Paste it into a message to the organisers.");
  } catch {
    say("Copy the text below into a message to the organisers.");
  }
});

onFinished("submit", async (review) => {
  element("submit").disabled = true;
  try {
    const reply = await send("POST", review);
    say(await reply.text(), !reply.ok);
    if (reply.ok) {
      form.reset(); // the next reviewer at this browser must not see it
      Object.assign(element("copied"), { value: "", hidden: true });
    }
    if (reply.ok || reply.status === 409) noteSent(review, null);
  } catch {
    say("Assay is not answering. Your draft is kept; save the review as a file.", true);
  }
  element("submit").disabled = false;
});

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", keep);
restore();
