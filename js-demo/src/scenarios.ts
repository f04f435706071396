import type { PatientRecord } from "samepatient";

export interface Scenario {
  title: string;
  description: string;
  /** Who is already registered. */
  storedRecord: PatientRecord;
  /** What the clerk types, by the name of each control. */
  formValues: Record<string, string>;
}

export const SCENARIOS: Scenario[] = [
  {
    title: "Typo",
    description: "Cathy Nguyen is on file. The clerk hears “Kathy”, and is warned after three fields.",
    storedRecord: {
      id: "cathy",
      mrn: "4471902",
      given: "Cathy",
      family: "Nguyen",
      birth_date: "1984-03-11",
      sex: "F",
      street: "27 Alder Court",
      city: "Cambridge",
      state: "MA",
      postal_code: "02139",
      phone: "617-402-3318",
    },
    formValues: { first_name: "Kathy", last_name: "Nguyen", dob: "03/11/1984" },
  },
  {
    title: "Nickname",
    description: "Margaret Okafor has always gone by Peggy.",
    storedRecord: {
      id: "margaret",
      mrn: "2093384",
      given: "Margaret",
      family: "Okafor",
      birth_date: "1952-09-24",
      sex: "F",
      street: "903 Tern Hill Road",
      city: "Quincy",
      state: "MA",
      postal_code: "02169",
      phone: "617-318-9046",
    },
    formValues: {
      first_name: "Peggy",
      last_name: "Okafor",
      dob: "09/24/1952",
      sex: "F",
      street: "903 Tern Hill Rd",
      zip: "02169",
    },
  },
  {
    title: "Married and moved",
    description: "Elena Vasquez is now Elena Lindqvist and lives in another town. She kept her phone number.",
    storedRecord: {
      id: "elena",
      mrn: "5518270",
      given: "Elena",
      family: "Vasquez",
      birth_date: "1991-06-17",
      sex: "F",
      street: "64 Foundry Street Apt 3",
      city: "Lowell",
      state: "MA",
      postal_code: "01852",
      phone: "978-264-7153",
    },
    formValues: {
      first_name: "Elena",
      last_name: "Lindqvist",
      dob: "06/17/1991",
      sex: "F",
      phone: "(978) 264-7153",
      street: "12 Orchard Lane",
      city: "Acton",
      state: "MA",
      zip: "01720",
    },
  },
  {
    title: "Twins",
    description:
      "Jayden Brooks is on file, and his twin Kayden comes in. One letter differs, and they must not share a chart.",
    storedRecord: {
      id: "jayden",
      mrn: "7730561",
      given: "Jayden",
      family: "Brooks",
      birth_date: "2017-02-20",
      sex: "M",
      street: "418 Larkspur Avenue",
      city: "Somerville",
      state: "MA",
      postal_code: "02143",
      phone: "617-402-7718",
    },
    formValues: {
      first_name: "Kayden",
      last_name: "Brooks",
      dob: "02/20/2017",
      sex: "M",
      phone: "617-402-7718",
      street: "418 Larkspur Ave",
      city: "Somerville",
      state: "MA",
      zip: "02143",
    },
  },
  {
    title: "Jr and Sr",
    description: "Walter Pruitt Sr is on file. His son has the same name, address and phone number.",
    storedRecord: {
      id: "walter",
      mrn: "1186435",
      given: "Walter",
      family: "Pruitt",
      suffix: "Sr",
      birth_date: "1958-11-30",
      sex: "M",
      street: "75 Juniper Way",
      city: "Worcester",
      state: "MA",
      postal_code: "01602",
      phone: "508-731-2264",
    },
    formValues: {
      first_name: "Walter",
      last_name: "Pruitt",
      suffix: "Jr",
      dob: "04/14/1986",
      sex: "M",
      phone: "508-731-2264",
      street: "75 Juniper Way",
      city: "Worcester",
      state: "MA",
      zip: "01602",
    },
  },
];
