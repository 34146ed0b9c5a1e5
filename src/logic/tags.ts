// The first byte of an encoded value. Below STRING it is the number itself. From STRING, SHAPE and ARRAY on, it holds a
// small code or length. After the other tags, a varint or the value's bytes follow.
export const STRING = 96;
export const SHAPE = 176;
export const ARRAY = 208;
export const NULL = 240;
export const FALSE = 241;
export const TRUE = 242;
export const INTEGER = 243;
export const DOUBLE = 244;
export const LONG_STRING = 245;
export const LONG_SHAPE = 246;
export const LONG_ARRAY = 247;
export const SPELLED_STRING = 248;
export const SPELLED_OBJECT = 249;
