/** A set of the numbers below some size, one bit each. Bits past the size are zero. */
export type Bits = Int32Array;

export const emptyBits = (size: number): Bits => new Int32Array((size + 31) >>> 5);

export const has = (bits: Bits, index: number): boolean => ((bits[index >>> 5] as number) & (1 << index)) !== 0;

export function add(bits: Bits, index: number): void {
  bits[index >>> 5] = (bits[index >>> 5] as number) | (1 << index);
}

export function fullBits(size: number): Bits {
  const bits = emptyBits(size).fill(-1);
  if (size % 32 !== 0) bits[bits.length - 1] = ~(-1 << size);
  return bits;
}

export function bitsWhere(size: number, test: (index: number) => boolean): Bits {
  const bits = emptyBits(size);
  for (let index = 0; index < size; index++) if (test(index)) add(bits, index);
  return bits;
}

export function union(left: Bits, right: Bits): Bits {
  const bits = new Int32Array(left.length);
  for (let word = 0; word < bits.length; word++) bits[word] = (left[word] as number) | (right[word] as number);
  return bits;
}

export function intersection(left: Bits, right: Bits): Bits {
  const bits = new Int32Array(left.length);
  for (let word = 0; word < bits.length; word++) bits[word] = (left[word] as number) & (right[word] as number);
  return bits;
}

export function difference(left: Bits, right: Bits): Bits {
  const bits = new Int32Array(left.length);
  for (let word = 0; word < bits.length; word++) bits[word] = (left[word] as number) & ~(right[word] as number);
  return bits;
}

export function isEmpty(bits: Bits): boolean {
  for (let word = 0; word < bits.length; word++) if (bits[word] !== 0) return false;
  return true;
}

/** In ascending order. */
export function forEachBit(bits: Bits, visit: (index: number) => void): void {
  for (let word = 0; word < bits.length; word++) {
    for (let rest = bits[word] as number; rest !== 0; rest &= rest - 1) {
      visit(word * 32 + 31 - Math.clz32(rest & -rest));
    }
  }
}

/** The same numbers in an array of at least `length`. It doubles, and the untouched half takes no memory yet. */
export function grown(array: Int32Array, length: number): Int32Array {
  if (length <= array.length) return array;
  const larger = new Int32Array(Math.max(length, array.length * 2));
  larger.set(array);
  return larger;
}
