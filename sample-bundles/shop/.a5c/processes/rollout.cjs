const { defineTask } = require("@a5c-ai/babysitter-sdk");

exports.process = async (inputs, ctx) => {
  const plan = await ctx.task(planTask, inputs);
  const regions = plan.rollout.regions;
  for (const region of regions) {
    await ctx.task(deployTask, { region });
  }
};
