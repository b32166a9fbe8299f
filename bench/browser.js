// Lays out each of `documents` in a frame, and leaves the text that can be seen in them as JSON in a <pre>.

const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
const painted = new Map();

// The red, green and blue that result from painting these colours on white, the last one first.
function paint(colours) {
  const key = colours.join();
  if (!painted.has(key)) {
    for (const colour of ["white", ...colours.toReversed()]) {
      canvas.fillStyle = colour;
      canvas.fillRect(0, 0, 1, 1);
    }
    painted.set(key, [...canvas.getImageData(0, 0, 1, 1).data.slice(0, 3)]);
  }
  return painted.get(key);
}

function isVisible(node, view) {
  const style = view.getComputedStyle(node.parentElement);
  const range = node.ownerDocument.createRange();
  range.selectNodeContents(node);
  let { left, top, right, bottom } = range.getBoundingClientRect();
  if (style.visibility != "visible" || !range.getClientRects().length) return false;
  if (style.display != "contents" && !node.parentElement.checkVisibility()) return false;
  if (node.parentElement.matches("details:not([open])") || style.contentVisibility == "hidden") return false;
  if (!node.data.trim()) return true;
  if (parseFloat(style.fontSize) <= 2) return false;

  let opacity = 1, hasPicture = style.textShadow != "none", isCovered = false;
  const backgrounds = [];
  for (let element = node.parentElement; element; element = element.parentElement) {
    const around = view.getComputedStyle(element);
    opacity *= around.opacity;
    hasPicture ||= !isCovered && around.backgroundImage.includes("gradient");
    isCovered ||= around.backgroundColor.startsWith("rgb(");
    backgrounds.push(around.backgroundColor);
    if (around.overflow != "visible" && around.display != "inline" && !element.matches("html, body")) {
      const box = element.getBoundingClientRect();
      [left, top] = [Math.max(left, box.left), Math.max(top, box.top)];
      [right, bottom] = [Math.min(right, box.right), Math.min(bottom, box.bottom)];
    }
    const isClipped = around.position == "absolute" && /^rect\((\dpx,? ?){4}\)/.test(around.clip);
    if (isClipped || /^(inset\((50|100)%|circle\(0)/.test(around.clipPath)) return false;
  }
  if (right - Math.max(0, left) < 1.5 || bottom - Math.max(0, top) <= 2) return false;
  const behind = paint(backgrounds), text = paint([style.webkitTextFillColor, ...backgrounds]);
  const contrast = hasPicture ? 765 : text.reduce((sum, value, at) => sum + Math.abs(value - behind[at]), 0);
  return contrast * opacity >= 32;
}

function visibleText(node, view) {
  if (node.nodeType == Node.TEXT_NODE) return isVisible(node, view) ? node.data : "";
  if (node.nodeType != Node.ELEMENT_NODE) return "";
  const display = view.getComputedStyle(node).display;
  if (display == "none") return "";
  if (node.localName == "input") return node.checkVisibility() && /submit|button|text/.test(node.type) ? ` ${node.value} ` : "";
  const text = [...node.childNodes].map((child) => visibleText(child, view)).join("");
  return /^(inline|contents|ruby)/.test(display) && node.localName != "br" ? text : ` ${text} `;
}

const results = documents.map((source) => {
  const frame = document.createElement("iframe");
  frame.sandbox = "allow-same-origin";
  frame.style = "width: 1000px; height: 800px";
  document.body.append(frame);
  // Unlike srcdoc, this is done at once and lets a document without a doctype have quirks mode.
  frame.contentDocument.write(source);
  frame.contentDocument.close();
  const root = frame.contentDocument.documentElement;
  const text = root ? visibleText(root, frame.contentWindow) : "";
  frame.remove();
  return text.toWellFormed();
});
const output = document.createElement("pre");
output.textContent = JSON.stringify(results);
document.body.replaceChildren(output);
