// Which versions are ticked is the reader's choice, so a live update leaves it alone.
const { callbacks } = Idiomorph.defaults;
const mayUpdate = callbacks.beforeAttributeUpdated;
callbacks.beforeAttributeUpdated = (name, ...rest) => name !== "checked" && mayUpdate(name, ...rest);
