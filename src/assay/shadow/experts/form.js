"use strict";
const element = (id) => document.getElementById(id);
const form = element("form");
const paper = form.dataset.paper;
const key = `assay-review-${paper}`;
const served = element("submit") !== null;
let sending = Promise.resolve(); // one request at a time, so that an older draft never lands last

function say(text, warning = false) {
  element("said").textContent = text;
  element("said").className = warning ? "warning" : "";
}

function send(method, body) {
  const sent = sending.then(() => fetch(location.pathname, { method, body }));
  sending = sent.catch(() => {});
  return sent;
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
}

function keep() {
  const draft = JSON.stringify({ at: Date.now(), fields: Object.fromEntries(new FormData(form)) });
  if (served) send("PUT", draft).catch(() => say("Assay is not answering. Save the review as a file.", true));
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
  const fields = Object.fromEntries(new FormData(form));
  const missing = [...form.querySelectorAll("[required]")].filter((input) => !fields[input.name]?.trim());
  if (missing.length) {
    const label = (input) => (input.closest("fieldset")?.querySelector("legend") ?? input.labels[0]).textContent;
    say(`Still to fill in: ${[...new Set(missing.map(label))].join("; ")}`, true);
    return null;
  }
  for (const input of form.querySelectorAll("input:checked")) {
    if (/^(\d|true|false)$/.test(input.value)) fields[input.name] = JSON.parse(input.value);
  }
  return JSON.stringify({ paper, ...fields }, null, 1);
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
  say(`Saved as ${link.download}. Send that file to the organisers.`);
});

onFinished("copy", async (review) => {
  Object.assign(element("copied"), { value: review, hidden: false }).select();
  try {
    await navigator.clipboard.writeText(review);
    say("Copied. Paste it into a message to the organisers.");
  } catch {
    say("Copy the text below into a message to the organisers.");
  }
});

onFinished("submit", async (review) => {
  try {
    const reply = await send("POST", review);
    say(await reply.text(), !reply.ok);
    if (reply.ok) {
      form.reset(); // the next reviewer at this browser must not see it
      history.replaceState(null, "");
      localStorage.removeItem(key);
    }
  } catch {
    say("Assay is not answering. Your draft is kept; save the review as a file.", true);
  }
});

form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("input", keep);
restore();
