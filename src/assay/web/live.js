// Draws the page again when its job moves on, and leaves the reader's place in it as it was.
const link = document.getElementById("link");
const FOCUSABLE = "a, button, input, summary, [tabindex]";
const toggled = new Map();
let drawn = link.dataset.pulse;

const nameOf = (details) => details.id || details.querySelector("summary").textContent.replace(/[\d,]+/g, "");
const keyOf = (details) => {
  const around = details.parentElement.closest("details");
  const twins = [...(around || details.getRootNode()).querySelectorAll("details")].filter(
    (other) => nameOf(other) === nameOf(details),
  );
  return `${around ? keyOf(around) : ""}/${nameOf(details)}/${twins.indexOf(details)}`;
};

document.addEventListener("click", ({ target }) => {
  const details = target.closest("summary")?.parentElement;
  if (details && !target.closest("a")) toggled.set(keyOf(details), !details.open);
});

// What someone is selecting, typing or about to approve must not change under them.
const busy = () =>
  !getSelection().isCollapsed ||
  document.querySelector("form:focus-within, form:hover, [data-still]") ||
  [...document.querySelectorAll("input:not([type=hidden])")].some((input) => input.value);

async function redraw() {
  const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  if (busy()) return false;
  const [old, main] = [document, fresh].map((page) => page.querySelector("main"));
  if (toggled.size) {
    for (const details of main.querySelectorAll("details")) details.open = toggled.get(keyOf(details)) ?? details.open;
  }
  const focused = [...old.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  old.replaceWith(main);
  document.title = fresh.title;
  main.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  return true;
}

async function watch() {
  const began = performance.now();
  let state = "Live";
  try {
    const reply = await fetch("pulse");
    if (!reply.ok) throw new Error(reply.statusText);
    const pulse = await reply.text();
    if (pulse !== drawn && !document.hidden) {
      if (!busy() && (await redraw())) drawn = pulse;
      else state = "Paused while you work here";
    }
  } catch {
    state = "The viewer has stopped";
  }
  if (link.textContent !== state) link.textContent = state;
  // A large job is drawn less often, so that watching it takes little from it.
  setTimeout(watch, Math.max(1000, 10 * (performance.now() - began)));
}

setTimeout(watch, 1000);
