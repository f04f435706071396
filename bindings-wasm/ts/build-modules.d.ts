/** The WebAssembly module in base64. scripts/build.js resolves this specifier. */
declare module "samepatient:engine" {
  const base64: string;
  export default base64;
}
