// What a view needs only while it is shown, such as one page of an output's rows.

/**
 * Gives `query(slot, asOf, load)`, which returns `{ value, error }` at once. It calls `load` when
 * `asOf` has changed, one call at a time, and `draw` afterwards. Meanwhile the old value stays.
 */
export function queries(draw) {
  let slots = new Map();
  let used = new Map();

  function query(slot, asOf, load) {
    const name = JSON.stringify(slot);
    const entry = used.get(name) ?? slots.get(name) ?? {};
    const wanted = JSON.stringify(asOf);
    used.set(name, entry);
    if (entry.asOf !== wanted && !entry.isLoading) {
      Object.assign(entry, { asOf: wanted, isLoading: true });
      load()
        .then(
          (value) => ({ value, error: null }),
          (error) => ({ value: null, error }),
        )
        .then((result) => {
          Object.assign(entry, result, { isLoading: false });
          draw();
        });
    }
    return entry;
  }

  return {
    query,
    /** Call after drawing: what was not asked for is dropped. */
    sweep() {
      [slots, used] = [used, new Map()];
    },
    /** Those that the daemon did not answer are tried again. */
    retry() {
      for (const entry of slots.values()) if (entry.error && !entry.error.status) entry.asOf = null;
    },
  };
}
