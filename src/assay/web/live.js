// Draws the page again when its job moves on. What the reader has opened, typed or scrolled to stays, also after Back.
const link = document.getElementById("link");
const FOCUSABLE = "a, button, input, select, textarea, summary, [tabindex]";
const place = location.pathname + location.search.replace(/[?&]said=\w+/, "");
const toggled = new Map(JSON.parse(sessionStorage.getItem(place)));
let drawn = link.dataset.pulse;

if (place !== location.pathname + location.search) history.replaceState(null, "", place + location.hash);

const nameOf = (details) => details.id || details.querySelector("summary").textContent.replace(/[\d,]+/g, "");
const keyOf = (details) => {
  const around = details.parentElement.closest("details");
  const twins = [...(around || details.getRootNode()).querySelectorAll("details")].filter(
    (other) => nameOf(other) === nameOf(details),
  );
  return `${around ? keyOf(around) : ""}/${nameOf(details)}/${twins.indexOf(details)}`;
};

function reopen(main) {
  if (!toggled.size) return;
  for (const details of main.querySelectorAll("details")) details.open = toggled.get(keyOf(details)) ?? details.open;
}

document.addEventListener("click", ({ target }) => {
  const details = target.closest("summary")?.parentElement;
  if (!details || target.closest("a")) return;
  toggled.set(keyOf(details), !details.open);
  sessionStorage.setItem(place, JSON.stringify([...toggled]));
});

// A form's hidden fields say what it decides. One that is the same in both pages is moved over, as it was filled in.
const purposeOf = (form) =>
  [form.getAttribute("action"), ...[...form.querySelectorAll("[type=hidden]")].map((field) => field.value)].join(" ");

// What someone is selecting or about to press must not change under them.
const busy = () => !getSelection().isCollapsed || document.querySelector("form[method=post]:is(:focus-within, :hover)");

async function redraw() {
  const old = document.querySelector("main");
  if ("still" in old.dataset) {
    old.dispatchEvent(new Event("moved")); // it looks after itself, or stays as it is
    return true;
  }
  const fresh = new DOMParser().parseFromString(await (await fetch(location.href)).text(), "text/html");
  if (busy()) return false;
  const main = fresh.querySelector("main");
  const focused = [...old.querySelectorAll(FOCUSABLE)].indexOf(document.activeElement);
  const scrolled = scrollY;
  const filled = new Map([...old.querySelectorAll("form")].map((form) => [purposeOf(form), form]));
  for (const form of main.querySelectorAll("form")) form.replaceWith(filled.get(purposeOf(form)) ?? form);
  reopen(main);
  old.replaceWith(main);
  document.title = fresh.title;
  main.querySelectorAll(FOCUSABLE)[focused]?.focus({ preventScroll: true });
  scrollTo(scrollX, scrolled);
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

// The arrow keys go to the previous and the next, where a page has those.
document.addEventListener("keydown", (event) => {
  const way = { ArrowLeft: "prev", ArrowRight: "next" }[event.key];
  const isFree = event.target.matches("body, a, summary") && !(event.altKey || event.metaKey || event.ctrlKey || event.shiftKey);
  if (way && isFree) document.querySelector(`a[rel=${way}]`)?.click();
});

// Coming Back, a browser puts the cursor where it was, which is no sign of work.
addEventListener("pagehide", () => document.activeElement?.blur());

reopen(document.querySelector("main"));
setTimeout(watch, 1000);
