description: Make a folder, and create a file with a given text in it.
inputs:
  folder: { type: string, description: The new folder }
  name: { type: string, description: The name of the file }
  text: { type: string, description: What it is to say }
steps:
  folder:
    call: files/create_directory
    with: { path: "${{ inputs.folder }}" }
  write:
    call: files/write_file
    needs: [folder]
    with:
      path: ${{ inputs.folder }}/${{ inputs.name.split('/')[size(inputs.name.split('/')) - 1] }}
      content: ${{ inputs.text }}
