// Evaluates one expression, and reports the values that it read. It takes and returns JSON text.
(request => {
  const MOST_READS = 200, LONGEST = 400;
  const { stringify } = JSON;
  const shortened = text => text.slice(0, LONGEST).toWellFormed();
  const { expression, variables } = JSON.parse(request);
  const reads = new Map(), listed = new Map(), proxies = new Map();
  let obstacle = "", error = "", isTrue = false, isMasked = false, mayHaveChanged = false;

  // The bundle does not record what these gave on the host.
  const unrecorded = what => () => {
    obstacle = `it uses ${what}, which the bundle does not record`;
    throw new Error(obstacle);
  };
  const hostNames = "process require global console performance crypto fetch Buffer URL URLSearchParams Intl " +
    "TextEncoder TextDecoder structuredClone setTimeout navigator";
  for (const name of hostNames.split(" ")) Object.defineProperty(globalThis, name, { get: unrecorded(name) });
  Math.random = unrecorded("a random number");
  const clock = Date.now = unrecorded("the time");
  globalThis.Date = new Proxy(Date, { apply: clock, construct: (date, parts) => parts.length ? new date(...parts) : clock() });
  for (const name of Object.getOwnPropertyNames(Date.prototype))
    if (/^[gs]et(?!UTC|Time$)/.test(name)) Date.prototype[name] = unrecorded("the time zone");
  for (const type of [String, Number, Date])
    for (const name of Object.getOwnPropertyNames(type.prototype))
      if (/locale/i.test(name)) type.prototype[name] = unrecorded("the locale");

  const watched = (value, path) => {
    if (typeof value !== "object" || value === null) return value;
    if (!proxies.has(value)) proxies.set(value, new Proxy(value, {
      get: (target, key) => note(target, key, path),
      has: (target, key) => (note(target, key, path), key in target),
      getOwnPropertyDescriptor: (target, key) => (note(target, key, path), Reflect.getOwnPropertyDescriptor(target, key)),
      ownKeys: target => (listed.set(stringify(path), path), Reflect.ownKeys(target)),
    }));
    return proxies.get(value);
  };
  const note = (target, key, parent) => {
    const value = target[key];
    if (typeof key === "symbol" || key === "toJSON" || (value !== undefined && !Object.hasOwn(target, key))) return value;
    const path = [...parent, key];
    if (typeof value === "string" && value.includes("[MASKED]")) isMasked = true;
    // JSON leaves a text of a date, null of NaN and Infinity, and an empty object of a map or a set.
    const isEmpty = value?.constructor === Object && !Object.keys(value).length;
    if (value === null || isEmpty || (typeof value === "string" && /^\d{4}-\d\d-\d\dT.*Z$/.test(value))) mayHaveChanged = true;
    // Which outputs were read decides whether the result holds, so those reads are never left out.
    if (reads.size < MOST_READS || parent.length === 1) {
      const others = value === undefined ? Object.keys(target).slice(0, MOST_READS) : [];
      reads.set(stringify(path), [path, value, others.map(shortened)]);
    }
    return watched(value, path);
  };

  const scope = JSON.parse(variables), names = Object.keys(scope);
  try {
    const given = names.map(name => watched(scope[name], [name]));
    isTrue = Boolean(new Function(...names, `return ${expression};`)(...given));
  } catch (thrown) {
    error = shortened(String(thrown));
    if (/^InternalError|out of memory|call stack|invalid string length/.test(error) || thrown === null)
      obstacle ||= "it exceeds the limits on time and memory";
  }
  if (isMasked) obstacle ||= "it reads a masked value";

  // Of an object that was read only on the way to one of its fields, the field is shown.
  const all = [...reads.values()], holders = new Set(all.map(([path]) => stringify(path.slice(0, -1))));
  const shown = all.filter(([path]) => !holders.has(stringify(path)))
    .map(([path, value, others]) => [path, shortened(stringify(value) ?? ""), others]);
  return stringify({ isTrue, error, obstacle, mayHaveChanged, reads: shown, listed: [...listed.values()] });
})
