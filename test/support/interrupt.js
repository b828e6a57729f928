"use strict";
// Preloaded with --require: sends this process the signal in $INTERRUPT_WITH when it prints its first
// line of progress. A signal from outside could come at any step, or after the last.

const signal = process.env.INTERRUPT_WITH;
// On Windows only the console can send one, and kill() would end the process at once.
const send = () =>
  process.platform === "win32" ? process.emit(signal, signal) : process.kill(process.pid, signal);

const { write } = process.stdout;
process.stdout.write = function (text, ...rest) {
  if (String(text).includes(" s left")) send();
  return write.call(this, text, ...rest);
};
