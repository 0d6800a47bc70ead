// Paints a zone and its players.

/**
 * @typedef {{id: number, x: number, y: number}} Player
 * @typedef {{zone: string, me: number, names: Map<number, string>, players: Player[]}} Scene
 */

export const ZONE_SIZE = 1000;
const PORTAL = {x: 880, y: 500, radius: 50}; // as on the server

const MEADOW = {ground: "#4c9459", patch: "#549d60", specks: ["#f7f3d7", "#ffd866", "#f5b5cf", "#3c7f49"]};
const CAVE = {ground: "#262338", patch: "#2d2942", specks: ["#7de3f4", "#b69cff", "#4a4468", "#4a4468"]};

/** The same place for the same number, so that the scenery stands still. */
const scatter = (/** @type {number} */ number) => Math.abs(Math.sin(number) * 1e7) % ZONE_SIZE;

/** @type {(canvas: HTMLCanvasElement, scene: Scene, time: number) => void} */
export function draw(canvas, {zone, me, names, players}, time) {
  const pixels = Math.round(canvas.clientWidth * devicePixelRatio);
  if (canvas.width !== pixels || canvas.height !== pixels) canvas.width = canvas.height = pixels;
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.setTransform(pixels / ZONE_SIZE, 0, 0, pixels / ZONE_SIZE, 0, 0);
  /** @type {(x: number, y: number, radius: number, colour: string) => void} */
  function disc(x, y, radius, colour) {
    pen.fillStyle = colour;
    pen.beginPath();
    pen.arc(x, y, radius, 0, 2 * Math.PI);
    pen.fill();
  }
  /** @type {(text: string, x: number, y: number, colour: string) => void} */
  function label(text, x, y, colour) {
    const size = 13 * ZONE_SIZE / canvas.clientWidth; // as easy to read on a phone
    Object.assign(pen, {font: `600 ${size}px system-ui`, textAlign: "center", fillStyle: colour,
                        strokeStyle: "#11161db0", lineWidth: size / 4, lineJoin: "round"});
    const half = pen.measureText(text).width / 2 + 8;
    const [left, top] = [Math.min(Math.max(x, half), ZONE_SIZE - half), Math.max(y, size)];
    pen.strokeText(text, left, top);
    pen.fillText(text, left, top);
  }

  const [here, beyond] = zone === "cave" ? [CAVE, MEADOW] : [MEADOW, CAVE];
  pen.fillStyle = here.ground;
  pen.fillRect(0, 0, ZONE_SIZE, ZONE_SIZE);
  for (let i = 1; i < 24; ++i) disc(scatter(i), scatter(i + 0.5), 40 + scatter(i + 0.2) / 14, here.patch);
  for (let i = 24; i < 130; ++i) disc(scatter(i), scatter(i + 0.5), 3 + i % 3, here.specks[i % 4]);

  disc(PORTAL.x, PORTAL.y, PORTAL.radius + 16 + 5 * Math.sin(time / 400), "#d9ccff40");
  disc(PORTAL.x, PORTAL.y, PORTAL.radius + 5, "#d9ccff");
  disc(PORTAL.x, PORTAL.y, PORTAL.radius, beyond.ground);
  label(here === CAVE ? "to the meadow" : "to the cave", PORTAL.x, PORTAL.y - 82, "#e9e2ff");

  for (const {id, x, y} of [...players].sort((a, b) => a.y - b.y)) {
    disc(x, y + 6, 25, "#00000030");
    disc(x, y, 25, id === me ? "#ffffff" : "#11161d");
    disc(x, y, 21, id === me ? "#ffd866" : `hsl(${170 + id * 47 % 200} 80% 72%)`);
    for (const side of [-7, 7]) disc(x + side, y - 4, 3.2, "#11161d");
    label(names.get(id) || "", x, y - 36, id === me ? "#ffd866" : "#ffffff");
  }
}
