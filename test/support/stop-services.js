export default async function stopServices() {
  await Promise.all(globalThis.services.map((service) => service.remove()));
}
