// The geometry of boxes. A shape is a `box` of left, top, right and bottom, turned clockwise about its
// centre by `angle` degrees.

const SMALLEST = 4; // pixels

const middle = ({ box: [left, top, right, bottom] }) => [(left + right) / 2, (top + bottom) / 2];
const sides = ({ box: [left, top, right, bottom] }) => [right - left, bottom - top];
const clamp = (value, most) => Math.min(Math.max(value, 0), most);
const degrees = (x, y) => (Math.atan2(y, x) * 180) / Math.PI;
const whole = (angle) => ((Math.round(angle) % 360) + 360) % 360;

function turn([x, y], angle) {
  const cos = Math.cos((angle * Math.PI) / 180);
  const sin = Math.sin((angle * Math.PI) / 180);
  return [x * cos - y * sin, x * sin + y * cos];
}

function around([x, y], size, angle) {
  const [width, height] = size.map((side) => Math.max(Math.round(Math.abs(side)), SMALLEST));
  const left = Math.round(x - width / 2);
  const top = Math.round(y - height / 2);
  return { box: [left, top, left + width, top + height], angle };
}

/** Return the point at these shares of a shape's width and height from its centre, plus `beyond` pixels up. */
export function pointOf(shape, [across, down], beyond = 0) {
  const [x, y] = middle(shape);
  const [width, height] = sides(shape);
  const [dx, dy] = turn([across * width, down * height - beyond], shape.angle);
  return [x + dx, y + dy];
}

export const CORNERS = [
  [-0.5, -0.5],
  [0.5, -0.5],
  [0.5, 0.5],
  [-0.5, 0.5],
];
export const cornersOf = (shape) => CORNERS.map((corner) => pointOf(shape, corner));

/** Return the shape with these opposite corners. */
export const between = ([x, y], [u, v], angle = 0) =>
  around([(x + u) / 2, (y + v) / 2], turn([u - x, v - y], -angle), angle);

export function boxAround(points) {
  const xs = points.map(([x]) => x);
  const ys = points.map(([, y]) => y);
  return between([Math.min(...xs), Math.min(...ys)], [Math.max(...xs), Math.max(...ys)]);
}

/** Return the shape that is nearest to four corners, which go clockwise from its top left. */
export const fromCorners = ([first, second, third]) =>
  between(first, third, whole(degrees(second[0] - first[0], second[1] - first[1])));

export const moved = (shape, [dx, dy]) =>
  around([middle(shape)[0] + dx, middle(shape)[1] + dy], sides(shape), shape.angle);
export const grown = (shape, [dx, dy]) => {
  const [x, y] = pointOf(shape, CORNERS[2]);
  const [u, v] = turn([dx, dy], shape.angle);
  return between(pointOf(shape, CORNERS[0]), [x + u, y + v], shape.angle);
};
export const widened = (shape, by) => ({
  ...shape,
  box: shape.box.map((side, place) => side + (place < 2 ? -by : by)),
});
export const turned = (shape, angle) => ({ box: shape.box, angle: whole(angle) });
export const pointingAt = (shape, [x, y]) => turned(shape, degrees(x - middle(shape)[0], y - middle(shape)[1]) + 90);

/** Keep a shape on a picture: all of it if it is level, and otherwise its centre. */
export function within(shape, size) {
  const room = shape.angle ? [0, 0] : sides(shape).map((side, axis) => Math.min(side, size[axis]));
  const centre = middle(shape).map(
    (place, axis) => room[axis] / 2 + clamp(place - room[axis] / 2, size[axis] - room[axis]),
  );
  return around(centre, shape.angle ? sides(shape) : room, shape.angle);
}

export const onPicture = (point, size) => point.map((place, axis) => clamp(place, size[axis]));
export const shapeKey = ({ box, angle }) => [...box, angle].join();
