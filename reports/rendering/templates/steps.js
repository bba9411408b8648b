// Words reach the page through textContent alone, so they stay text.
const byId = (id) => document.getElementById(id);
const { sentences } = JSON.parse(byId("trace").textContent);
const ROWS = { stack: "top first", buffer: "front first", finished: "latest first", sentence: "in order", window: "by slot" };
const LEVEL = 22, MIN_WORD = 56, GAP = 14, LABEL_MARGIN = 18;
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const UPRIGHT = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Hangul}]/u; // in a column
let traced, mirrored, sentence, words, centres, levels, baseline, width, timer;

function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

const headOf = (word) => (sentence.heads[word] || words.length) - 1;
const spanOf = (word) => [Math.min(word, headOf(word)), Math.max(word, headOf(word))];

const shortestFirst = () => [...sentence.words.keys()].sort((a, b) => Math.abs(a - headOf(a)) - Math.abs(b - headOf(b)));

function isRightToLeft(forms) {
  const letters = forms.join("").match(/\p{L}/gu) ?? [];
  return 2 * letters.filter((letter) => RIGHT_TO_LEFT.test(letter)).length > letters.length;
}

// Each arc stands one level above all shorter arcs that it overlaps.
function arcLevels() {
  const tops = words.map(() => 0), result = [];
  for (const word of shortestFirst()) {
    const [left, right] = spanOf(word);
    result[word] = 1 + Math.max(...tops.slice(left, right));
    tops.fill(result[word], left, right);
  }
  return result;
}

// Words stand far enough apart for themselves, and for the label of each arc between them.
function placeWords() {
  const ruler = document.createElement("canvas").getContext("2d");
  ruler.font = "14px system-ui, sans-serif";
  width = 0;
  centres = words.map((word) => {
    const own = Math.max(MIN_WORD, ruler.measureText(word).width + GAP);
    return (width += own) - own / 2;
  });
  ruler.font = "11px system-ui, sans-serif";
  for (const word of shortestFirst()) {
    const [left, right] = spanOf(word);
    const needed = ruler.measureText(sentence.deprels[word]).width + LABEL_MARGIN;
    const lacking = Math.max(0, needed - (centres[right] - centres[left]));
    centres = centres.map((x, index) => (index >= right ? x + lacking : x));
    width += lacking;
  }
}

// A word with no letter, such as a bracket, takes its sentence's direction.
const directionOf = (word) => ((/\p{L}/u.test(word) ? isRightToLeft([word]) : mirrored) ? "rtl" : "ltr");
const addWord = (parent, word) => add(parent, "bdi", { dir: directionOf(word) }, word);

function layOut(tree) {
  sentence = { ...traced, ...tree };
  levels = arcLevels();
  baseline = Math.max(...levels) * LEVEL + 14;
  placeWords();
  if (mirrored) centres = centres.map((x) => width - x);
  byId("tree").setAttribute("width", width);
  byId("tree").setAttribute("height", baseline + 26);
  byId("tree").setAttribute("viewBox", `0 0 ${width} ${baseline + 26}`);
}

const drawWholeTree = () => drawTree({ deprel: null, finished: sentence.words.keys(), stack: [] });

function choose(index) {
  traced = sentences[index];
  words = [...traced.words, "ROOT"];
  mirrored = isRightToLeft(traced.words);
  byId("structures").classList.toggle("mirrored", mirrored);
  layOut({});
  if (sentence.arcs) drawArcs();
  if (!sentence.steps.length) return drawWholeTree();
  byId("slider").max = sentence.steps.length - (traced.voted ? 0 : 1);
  show(0);
}

function drawArcs() {
  const table = byId("arcs");
  table.replaceChildren();
  table.parentNode.dir = mirrored ? "rtl" : "ltr";
  const heading = add(table, "tr");
  for (const word of ["", ...words]) addWord(add(heading, "th", { scope: "col", class: UPRIGHT.test(word) ? "upright" : "" }), word);
  sentence.arcs.forEach((chances, word) => {
    const row = add(table, "tr");
    addWord(add(row, "th", { scope: "row" }), words[word]);
    chances.forEach((chance, head) => {
      const kind = head === sentence.chosen[word] ? { class: "chosen" } : {};
      shade(add(row, "td", kind, Math.round(100 * chance) || ""), chance);
    });
  });
}

function shade(node, weight) {
  node.style.backgroundColor = `rgba(8, 81, 156, ${weight})`;
  node.style.color = weight > 0.6 ? "#fff" : "";
}

function drawStructures(step) {
  byId("structures").replaceChildren();
  for (const [name, order] of Object.entries(ROWS)) {
    if (name === "window" && !step.weights.window) continue;
    const row = add(byId("structures"), "div", { class: "row", id: name });
    add(add(row, "div", { class: "name" }, name), "small", {}, order);
    const tokens = add(row, "div", { class: "tokens" });
    for (const word of step[name] ?? words.keys()) {
      const weight = step.weights[name]?.[word];
      const token = add(tokens, "span", { class: step.window.includes(word) ? "token window" : "token" });
      addWord(token, words[word]);
      add(token, "small", {}, weight === undefined ? "" : Math.round(100 * weight));
      shade(token, weight ?? 0);
    }
  }
}

function drawTree(step) {
  const tree = byId("tree");
  tree.replaceChildren();
  words.forEach((word, index) => add(tree, "text", { x: centres[index], y: baseline + 18, direction: directionOf(word) }, word));
  const added = step.deprel === null ? [] : [step.dependent ?? step.stack[0]];
  for (const word of [...step.finished, ...added]) {
    const to = centres[word], head = centres[headOf(word)], from = head + 6 * Math.sign(to - head);
    const top = baseline - levels[word] * LEVEL;
    const arc = add(tree, "g", { class: added.includes(word) ? "arc new" : "arc" });
    add(arc, "path", { d: `M${from} ${baseline}V${top}H${to}V${baseline}` });
    add(arc, "path", { class: "tip", d: `M${to} ${baseline}l-3 -6h6z` });
    add(arc, "text", { x: (from + to) / 2, y: top + 3 }, sentence.deprels[word]);
  }
  byId("drawing").scrollLeft = centres[step.stack[0] ?? 0] - byId("drawing").clientWidth / 2;
}

function show(index) {
  const last = Number(byId("slider").max), at = Math.max(0, Math.min(index, last)), step = sentence.steps[at];
  byId("slider").value = at;
  byId("back").disabled = at === 0;
  byId("next").disabled = at === last;
  byId("count").textContent = `Step ${at + 1} of ${last + 1}:`;
  layOut(step ? {} : traced.voted);
  if (step) {
    byId("action").textContent = `${step.transition} ${step.deprel ?? ""}`.trim();
    drawStructures(step);
    drawTree(step);
  } else {
    byId("action").textContent = "the vote with the graph parser, which gives the tree that parse writes";
    byId("structures").replaceChildren();
    drawWholeTree();
  }
  if (at === last) play(false);
}

const move = (by) => show(Number(byId("slider").value) + by);

function play(on) {
  clearInterval(timer);
  if (on && byId("next").disabled) show(0);
  timer = on ? setInterval(() => move(1), 700) : undefined;
  byId("play").textContent = on ? "Pause" : "Play";
}

sentences.forEach((s, index) => add(byId("sentences"), "option", {}, `${index + 1}. \u2068${s.words.join(" ")}\u2069`));
byId("sentences").onchange = (event) => choose(event.target.selectedIndex);
byId("fit").onchange = (event) => byId("drawing").classList.toggle("fitted", event.target.checked);
byId("slider").oninput = () => move(0);
byId("back").onclick = () => move(-1);
byId("next").onclick = () => move(1);
byId("play").onclick = () => play(timer === undefined);
document.onkeydown = (event) => {
  const by = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!by || !sentence.steps.length || event.altKey || event.metaKey) return;
  event.preventDefault(); // or the list of sentences, or the slider, would move too
  move(by);
};
choose(0);
