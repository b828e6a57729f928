"use strict";
// How people spell dates, and which day since 1970 they mean. The local time zone plays no part.

/** @typedef {"day" | "month"} First Which comes first in a date such as 01/02/2024. */

const SECONDS_IN_DAY = 86_400;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MONTH_NAME =
  "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|" +
  "sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?";

const TIME = String.raw`(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?(?: ?(?<half>[ap])m)?`;
const ZONE = String.raw`z|utc|gmt|(?<sign>[+-])(?<zoneHour>[01]\d)(?::?(?<zoneMinute>[0-5]\d))?`;
const FORMS = [
  String.raw`(?<year>\d{4})(?<mark>[-/.])(?<month>\d\d?)\k<mark>(?<day>\d\d?)`,
  String.raw`(?<year>\d{4})-(?<month>0[1-9]|1[0-2])`,
  String.raw`(?<one>\d\d?)(?<mark>[-/.])(?<other>\d\d?)\k<mark>(?<year>\d{4})`,
  String.raw`(?<day>\d\d?)[- ](?<name>${MONTH_NAME})[- ](?<year>\d{4})`,
  String.raw`(?<name>${MONTH_NAME})[- ](?<day>\d\d?),?[- ](?<year>\d{4})`,
].map((date) => new RegExp(`^${date}(?:[t ]${TIME} ?(?:${ZONE})?)?$`, "i"));

/**
 * @param {string} cell
 * @returns {Record<string, string | undefined> | undefined}
 */
function partsOf(cell) {
  for (const form of FORMS) {
    const parts = form.exec(cell)?.groups;
    if (parts) return parts;
  }
  return undefined;
}

/**
 * Whether a cell has the form of a date, even of one that no calendar has.
 * @param {string} cell
 */
function isDate(cell) {
  return partsOf(cell) !== undefined;
}

/** @param {Record<string, string | undefined>} parts */
function secondsSinceMidnight({ hour = "0", minute = "0", second = "0", half, ...zone }) {
  const [hours, minutes, seconds] = [hour, minute, second.replace(",", ".")].map(Number);
  if (hours > (half ? 12 : 23) || minutes > 59 || seconds >= 61) return NaN;
  const onClock = half ? (hours % 12) + (half.toLowerCase() === "p" ? 12 : 0) : hours;
  const offset = Number(zone.zoneHour ?? 0) * 60 + Number(zone.zoneMinute ?? 0);
  return (onClock * 60 + minutes + (zone.sign === "-" ? offset : -offset)) * 60 + seconds;
}

/**
 * Days since 1970, with the time of day as a fraction. NaN for a cell that is no date.
 * @param {string} cell
 * @param {First} first
 */
function readDate(cell, first) {
  const parts = partsOf(cell);
  if (!parts) return NaN;
  const { one, other, name } = parts;
  const day = Number(parts.day ?? (first === "day" ? one : other) ?? 1);
  const month = name
    ? MONTHS.indexOf(name.slice(0, 3).toLowerCase())
    : Number(parts.month ?? (first === "day" ? other : one)) - 1;
  const date = new Date(0);
  // Date.UTC() would take the year 99 for 1999.
  date.setUTCFullYear(Number(parts.year), month, day);
  if (date.getUTCMonth() !== month) return NaN;
  return (date.getTime() / 1000 + secondsSinceMidnight(parts)) / SECONDS_IN_DAY;
}

/**
 * The order that a cell proves: 13/02/2024 does, but not 01/02/2024 or 2024-02-13.
 * @param {string} cell
 * @returns {First | undefined}
 */
function orderProvedBy(cell) {
  const fitsDay = !Number.isNaN(readDate(cell, "day"));
  const fitsMonth = !Number.isNaN(readDate(cell, "month"));
  if (fitsDay === fitsMonth) return undefined;
  return fitsDay ? "day" : "month";
}

module.exports = { MONTH_NAME, isDate, orderProvedBy, readDate };
