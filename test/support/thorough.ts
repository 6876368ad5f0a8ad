/** THOROUGH=1 adds the longer variants of tests, which don't fit into CI's half hour. */
export const THOROUGH = Boolean(process.env.THOROUGH);
